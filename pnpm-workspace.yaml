packages:
  - packages/*

# pnpm fails an install that leaves a script undecided. Only Node 20 needs one.
allowBuilds:
  better-sqlite3@12.11.1: true
  esbuild: false
  node-pty: false
