"""What several families of agents share: looking ahead, vectors, and calling a policy."""
