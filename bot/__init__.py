"""The application: it joins platforms, teams and storage, and makes every decision."""
