AGENTS = ()
