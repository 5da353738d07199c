"""The simulated rig, which runs beneath the real drivers."""
