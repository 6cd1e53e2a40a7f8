-- The script that carries out a batch of calls.
return require('batch')(KEYS, ARGV[1])
