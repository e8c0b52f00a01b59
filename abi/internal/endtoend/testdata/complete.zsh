# complete.zsh FOLDER LINE types the line and a tab into a zsh that has the folder's completions, and prints what the line has become.
zmodload zsh/zpty
zpty shell TERM=dumb zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D; show() { print -r \"<\"\"<\$BUFFER>\"\">\" }; zle -N show; bindkey '^T' show; print rea''dy"
zpty -r shell text '*ready*'
zpty -w -n shell "$2"$'\t\C-T'
zpty -r shell text '*<<*>>*'
print -r -- "${${text##*<<}%%>>*}"
zpty -d shell
