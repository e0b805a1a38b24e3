"""What makes a pass fast on a CPU: prepacked weights, fused layers and attention that reads the store in place."""
