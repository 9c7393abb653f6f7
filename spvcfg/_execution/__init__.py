"""What a valid module does when it runs: the subjects of the rules that warn of that."""
