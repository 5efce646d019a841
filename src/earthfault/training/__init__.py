"""Making models: labelled data, one training loop and one export for every learned method."""
