from taebench.pipeline.launch import launch

launch("final_cohorts")
