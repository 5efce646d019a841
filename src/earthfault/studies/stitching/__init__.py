"""The experiments of the paper on feeder selection by stitched images."""
