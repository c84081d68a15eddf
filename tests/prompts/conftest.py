from runtimes.conftest import agent as agent
