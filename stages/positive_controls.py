from taebench.pipeline.launch import launch

launch("positive_controls")
