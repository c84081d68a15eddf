"""`python -m dreamfold.frontends.cli`, for jobs whose PATH may lack `dreamfold`."""

from .main import main

raise SystemExit(main())
