"""Getting a response for every sample into a run folder: what is still to be asked, replaying, and sharding."""
