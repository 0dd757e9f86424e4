extends RefCounted
## `mien export` writes its own path here, since an editor seldom has the terminal's PATH.

const PROGRAM := ""
