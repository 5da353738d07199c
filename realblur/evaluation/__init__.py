"""The benchmark: scoring folders of deblurred images, and ranking them."""
