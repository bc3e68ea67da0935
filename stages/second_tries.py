from taebench.pipeline.launch import launch

launch("second_tries")
