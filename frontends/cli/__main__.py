"""`python -m dreamfold.frontends.cli`, for jobs that cannot count on the PATH."""

from .main import main

raise SystemExit(main())
