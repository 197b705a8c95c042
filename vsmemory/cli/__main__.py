from vsmemory.cli import main

raise SystemExit(main())
