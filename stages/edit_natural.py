from taebench.pipeline.launch import launch

launch("edit_natural")
