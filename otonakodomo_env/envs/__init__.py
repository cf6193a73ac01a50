"""The environments: PettingZoo's, Gymnasium's single and vector ones, and the batch."""
