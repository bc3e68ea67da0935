from taebench.pipeline.launch import launch

launch("natural_text")
