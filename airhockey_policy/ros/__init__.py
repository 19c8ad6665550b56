"""What the nodes stand on: their event loop, wire formats, inputs and outputs, and a client."""
