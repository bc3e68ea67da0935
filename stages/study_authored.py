from taebench.pipeline.launch import launch

launch("study_authored")
