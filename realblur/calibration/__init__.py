"""`realblur calibrate`: the folder of views, the operator's guidance, and the configuration that comes of them."""
