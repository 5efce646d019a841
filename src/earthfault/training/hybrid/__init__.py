"""The hybrid CNN in torch: its networks, its training data and recipe, and Grad-CAM."""
