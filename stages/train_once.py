from taebench.pipeline.launch import launch

launch("train_once")
