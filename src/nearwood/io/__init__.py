"""Reading and writing files. File libraries are imported on use."""
