"""The measurements behind `taebench bench`."""
