switch("path", thisDir() & "/../src")
