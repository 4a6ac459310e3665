"""What each rule calls: a function of the rule's name, in the module of its file's name."""
