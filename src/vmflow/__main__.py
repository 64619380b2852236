from vmflow.cli import main

raise SystemExit(main())
