"""Files and data frames to dated documents; text to bags of names and keywords."""
