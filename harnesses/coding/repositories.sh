# Runs in the sandbox, before and after an agent's turn: `before` and `after` are called at the end.
# It keeps its own index and objects in /tmp, so a repository is never changed.
shopt -s nullglob
notes=/tmp/.repositories

each_repository() {
  command -v git >/dev/null || return 0
  find /workspace -maxdepth 4 -name node_modules -prune -o -name .git -type d -printf '%h\0' -prune |
    while IFS= read -r -d '' folder; do
      (
        cd "$folder" && mkdir -p "$notes/objects" "$notes$folder" || exit
        export GIT_INDEX_FILE="$notes$folder/.index" GIT_OBJECT_DIRECTORY="$notes/objects"
        export GIT_ALTERNATE_OBJECT_DIRECTORIES="$folder/.git/objects"
        cp -p .git/index "$GIT_INDEX_FILE" 2>/dev/null
        printf '%s\n' __pycache__ node_modules .venv .pytest_cache >"$notes/ignored"
        git -c core.excludesFile="$notes/ignored" add -A 2>/dev/null && "$1" "$folder" "$(git write-tree)"
      )
    done
}

remember() { echo "$2" >"$notes$1/.tree"; }

write_diff() {
  local start name=${1#/workspace}
  # What it held before the turn; else what was cloned during it; else nothing.
  start=$(cat "$notes$1/.tree" 2>/dev/null || awk 'NR == 1 && /\tclone:/ { print $2 }' .git/logs/HEAD 2>/dev/null)
  [ -n "$start" ] || start=$(git hash-object -t tree /dev/null)
  name=${name#/}
  name=${name//\//-}
  git diff-tree --quiet "$start" "$2" || git diff-tree -p -M --binary "$start" "$2" >"/output/${name:-changes}.diff"
}

before() {
  each_repository remember
  # The skills that the workspace, or a repository in it, has of its own.
  printf '%s\n' /workspace/{,*/}.{agents,claude,codex,gemini,opencode,qwen}/skill{,s}/*/SKILL.md
}

after() { each_repository write_diff; }
