worker: vetodesk run
