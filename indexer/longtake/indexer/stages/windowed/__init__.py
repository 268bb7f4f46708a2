"""What HEAR and READ share: the protocol of a windowed stage, and the reducer's code for one."""
