"""Starting the processes of a run, or joining those that a cluster started."""
