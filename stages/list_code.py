from taebench.pipeline.launch import launch

launch("list_code")
