from taebench.pipeline.launch import launch

launch("watch")
