local permits, weight, channels = string.match(ARGV[2], '^(%d*) (%d+) (.*)')
weight = tonumber(weight)

