from taebench.pipeline.launch import launch

launch("locate_sonar")
