from .shell.launcher import main

raise SystemExit(main())
