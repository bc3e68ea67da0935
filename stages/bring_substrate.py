from taebench.pipeline.launch import launch

launch("bring_substrate")
