"""What a worker can be asked to do. Each job takes a JSON request and returns JSON."""
