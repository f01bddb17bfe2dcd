-- The stored format: every key, and the fields of every record.
-- KEYS[1] is the prefix of a partition or of a catalog, and carries its hash tag. A key that ends
-- in a colon is completed by the name in capitals. Times are milliseconds on Redis's clock.
local prefix = KEYS[1]
local Keys = {
  prefix = prefix,

  -- A partition, ss:{CRAWL:INDEX:SALT}:
  state = prefix .. 'state',        -- string: the state
  limits = prefix .. 'limits',      -- hash: a rule's number to its limits
  counts = prefix .. 'counts',      -- hash: a reason, or a total's name, to its count
  sites = prefix .. 'sites',        -- hash: name to site
  origins = prefix .. 'origins',    -- hash: name to origin
  robots = prefix .. 'robots',      -- hash: ORIGIN to its robots.txt, 'ORIGIN tdmrep' to TDM rules
  hosts = prefix .. 'hosts:',       -- DOMAIN, set: those of its hosts that have been sites
  domains = prefix .. 'domains',    -- zset: domains by trouble

  -- Its queues, from the bottom up
  found = prefix .. 'q:',           -- ORIGIN, zset: entries of found URLs, by place
  revisits = prefix .. 'r:',        -- ORIGIN, zset: entries of revisits that are due, by place
  heads = prefix .. 'o:',           -- SITE, zset: its origins, by the place of their next entry
  runnable = prefix .. 'runnable',  -- zset: sites to examine now, by their best place
  ready = prefix .. 'ready',        -- zset: the other sites with entries, by when to examine them
  held = prefix .. 'held',          -- zset: origins that may not be fetched, by when they may
  parked = prefix .. 'parked',      -- zset: the same, for those that do not keep a crawl open
  unrendered = prefix .. 'unrendered', -- zset: origins with pages that wait for a browser, by turn

  -- The addresses whose home it is. None of this is exported.
  addresses = prefix .. 'addresses', -- hash: an IP address to its server, while that is in use
  tickets = prefix .. 'tickets',    -- zset: the tickets of origins that wait for one, in byte order
  lines = prefix .. 'lines',        -- zset: addresses with tickets, by when they may have room
  homes = prefix .. 'homes',        -- hash: any address that hashes to this partition, to its home

  -- Its URLs that are in no queue
  retry = prefix .. 'retry',        -- zset: timed members by when they are due
  later = prefix .. 'later',        -- zset: the same, for those that do not keep a crawl open
  denied = prefix .. 'denied',      -- zset: timed members of pages to withdraw, with no request
  deferred = prefix .. 'deferred',  -- zset: entries that wait for the next run, by place
  aside = prefix .. 'aside:',       -- ORIGIN, zset: URLs set aside, by account and then by turn
  leases = prefix .. 'leases:',     -- WORKER, hash: token to lease
  permits = prefix .. 'permits:',   -- WORKER, hash: token to permit
  holders = prefix .. 'holders',    -- zset: workers, by when all their leases and permits expire
  overflow = prefix .. 'overflow',  -- zset: domains that have room again, by when to refetch
  -- Under the domain '' are the pages whose links were refused for want of memory.
  refetches = prefix .. 'overflow:', -- DOMAIN, zset: pages whose links it refused, by stamp

  -- What it remembers of URLs
  seen = prefix .. 'seen:',         -- BUCKET, hash: fingerprint to seen URL, with its page record
  records = prefix .. 'records:',   -- BUCKET, hash: fingerprint to a page record that is not there
  contents = prefix .. 'contents:', -- BUCKET, hash: a digest, or a stem, to the first URL with it
  -- There too, a fingerprint and a letter gives a URL: see `REFERRER_KEY` in entries.py.
  failures = prefix .. 'failures',  -- hash: fingerprint to failure
  failed = prefix .. 'failed',      -- zset: fingerprints by the time of their failure
  failed_of = prefix .. 'failed:',  -- DOMAIN or #REASON, zset: the same, for those alone
  skips = prefix .. 'skips',        -- string: 65,536 skips
  marks = prefix .. 'marks',        -- string: 131,072 marks of 2 bytes; a cache, and not exported

  -- A catalog, ss:{CRAWL}:. The names of all crawls are in the set ss:{:index}:names.
  crawl = prefix .. 'crawl',        -- hash: the crawl
  history = prefix .. 'history',    -- zset: digests of the rules that it has had, by version
  workers = prefix .. 'workers',    -- hash: a worker to its expiry (6 bytes) and its report (JSON)
  details = prefix .. 'details',    -- hash: a worker to its details for the operator (JSON)
  examples = prefix .. 'examples',  -- hash: an example page's URL to its summary (JSON)
  run = prefix .. 'run',            -- hash: `number` and `ended`, of another project's spider's run
  cookies = prefix .. 'cookies',    -- hash: a shelf's name to its cookies by id (MessagePack)
  sessions = prefix .. 'sessions',  -- hash: a login's URL, or a domain, to its `Session`
  -- Its journal. None of this is exported.
  recent = prefix .. 'recent:',     -- LIST, zset: the list's newest rows, by time; see journal.py
  lists = prefix .. 'lists',        -- zset: the lists, by when a domain's last got a row
  previews = prefix .. 'previews',  -- hash: a row of the list of pages, to the start of its message
}

-- MessagePack maps. A field marked ? is absent unless it applies.
--
-- state, of a partition
--   version         of its rules; 0 until it has any
--   continuous?     whether their mode is `continuous`
--   switches?       stands for their defaults that have links or pages skipped
--   switched?       the version at which those last changed. What was fetched before has expired.
--   applied?        when it got them, if its time was ahead of Redis's clock
--   clock?          its `time` at a recent moment, and the `real` one of Redis's clock
--   purpose?, tdmrep?   their `purpose`, and whether that calls for tdmrep.json
--   per_host?       whether any rule's limits count per host
--   hosts_since?    when they began to, if that was not at the start
--   paced?          whether any rule has a `delay_factor`
--   varied?         whether some rules have other limits than others
--   renders?        whether any rule has `render`
--   defers?         whether some rules have another `max_domain_pages` than others
--   address_parallelism?, max_pages?
--   run?            its `number`; how many pages it has been `granted`, has `returned` and `spent`
--   reserved?       how many leases have reserved a page of a budget
--   republished?    consumers have lost what was fetched up to this time
--   longest         the longest `interval` of any rule
--   horizon         the longest of any rule with a `limitation`: how far back windows go
--   sequence        the last number that was given out, for places and stamps
--   changes         moves whenever a URL does
--   queued          how many entries the queues hold
--   seen?, records?, contents?   the shape of each run of buckets
--   stems?          whether any stem has been taken by a URL with a session id or the like
--   sweep?          where sweep.lua goes on: its last time and bucket, and a cursor for each hash
--   mark?           the catalog's, when it was first given one; losses.py says why
--   wiping?         the cursor of wipe.lua in the sites
--
-- shape, of a run of buckets
--   fields          how many they hold
--   base, split     there are base + split buckets, and number `split` is the next to split
--   left?           how many wipe.lua has yet to delete
--
-- limits, of a rule. They are the crawl file's keys, with durations in milliseconds.
--   parallelism, limitation, interval, delay, backoff, give_up, expire, max_queued, per_host
--   delay_factor, max_delay, proxied   which format 1 lacks
--   render?, max_domain_pages?
--   account?        the rule whose count of a domain's pages it goes by
--
-- site, which limits count on: a registered domain, or "@" and a host
--   open            how many requests are open
--   granted, ended  when the last permit was granted, and when the last request ended
--   window?         when its recent requests ended
--   took?           how long its last response did
--   since?          for a host, the `hosts_since` at which it took over its domain's window
--   searched?       how many of its origins have been tried in vain, if not only the first few
--   queued          how many entries its origins have. This and the rest are for domains only.
--   revisits?       how many of those are revisits
--   deferred?       how many more wait for the next run
--   hold?           until when it has asked for a pause
--   reserved?       until when its next permit is kept for a request from outside the queues
--   paused?         true for the operator's pause; or the hash of a login that has been refused
--   overrides?      limits that go before its rules'
--   overflow?       if it has refused links, how far its found URLs must fall before refetches
--   requests?, errors?, failures?   how many it has had; the last counts URLs that were given up
--   error?, erred?  the last error or refusal, and when it came
--   pages?          how many it has given, up to a few dozen
--   refusals?       how many URLs it has refused since the last of them
--   latency?        a moving average
--   failing?, troubled?   how many of its origins are backing off, and the last one to do so
--   answered?       whether another origin has answered since one of them began to
--   waiter?         the last of its origins to step aside
--   budgets?        by '#' and an account: the pages `reserved`, and those `spent` in a `run`
--   trouble?        its score in `domains`
--
-- origin
--   domain          the site of its registered domain
--   open            how many requests are open
--   found, revisits how many entries each of its queues holds
--   counted?        how many of its revisits its domain counts
--   revisit_next?   whether it is a revisit's turn
--   polled?         whether its last revisit was a poll
--   served?         when the last request was claimed for which it gave a known page
--   likeness?       that page's
--   several?        whether it has given two pages or more
--   witness?, spare?   the entries of its last page and of an early one, each until it fails
--   site?, place?   the site among whose heads it is, and its score there
--   list?           'held' or 'parked', if it is there instead
--   robots?         the version of its robots.txt, if that has rules
--   robots_changed? whether the fetch before gave another
--   robots_until    when that copy expires; 0 if it has none
--   purpose?        the crawl's, when that was last asked for
--   tdmrep?         the version of its tdmrep.json, once that is known; '' if it reserves nothing
--   tdmrep_asked?   whether that has been asked for since its robots.txt was last read
--   asking?         until when its URLs wait for one of these files, which is being fetched
--   awaited?        until when a request from outside the queues is known to wait for that too
--   crawl_delay?    from its robots.txt
--   address?, home? where its last request went, and that address's partition if it is another
--   ticket?         since when it has been in the line at its address
--   wait?           until when it has stepped aside, for its address, its Crawl-delay or a login
--   unrendered?     while its pages wait for a browser, their `parallelism`
--   samples?        for up to 64 shapes and templates, last used first: its id 4, how often
--                   rendering has found more 1, and how often in a row it has not 1
--   failures?, error?   how many requests have failed in a row, and the last error
--   backoffs?, failing_since?   how many times it has backed off in a row, and since when
--   hold?, parked?  until when it may not be fetched, and whether it has been given up on
--   ledger?, aged?  its accounts, and when their waste was last halved
--   aside?          how many of its URLs are set aside
--   waste?          format 1's counts, which are dropped with its next robots.txt
--
-- server, at an address
--   open            how many requests are open
--   waiting?, turn? how many tickets it has, and the domain whose turn it was last
--   reserved?       until when its next slot is kept for a request from outside the queues
--
-- MessagePack arrays
--
--   lease           origin, domain, entry, place, whether the worker is trying it alone, and what
--                   it has reserved of the budgets
--   permit          origin, rule, domain, its host's site or false, and the address that it counts
--                   on, if any. A slot has four times false, and the address.
--   failure         origin, domain, entry, priority, reason, error, time, referrer
--
-- Bytes, with their sizes. Numbers are big-endian.
--
--   entry           depth 2, rule 2, kind 1, flags 1, attempts 1, crashes 1; fingerprint 9 if it is
--                   KEYED; the path and query; a NUL and its `Payload`, if it has one
--   timed member    see timed.lua
--   seen URL        see seenformat.lua
--   deferred entry  origin, NUL, domain, NUL, entry
--   page record     time of the last fetch 6, reason 1, and the rest of `Record` in records.py
--   window          for each group of requests, newest first: when they ended 6, how many 3
--   lineage         a `Doubt` 2, the account of the link's page 4. Format 1 has 0 and a hash.
--   ledger          up to 96 of `Account` in ledger.py, 27 each
--   URL set aside   priority 2, lineage 6, entry
--   ticket          address, NUL, domain, NUL, the origin's `ticket` 6, its `parallelism` 2,
--                   whether it is a guest 1, origin
--   skip            the end of a fingerprint 6, reason 1
--
-- The crawl's fields
--
--   format, partitions, rules, numbers (of the rules), version, epoch (changes with a reset),
--   robots_token?, resetting?, importer? and importing? (until when that import holds the name),
--   mark? (a time) and marked? (whether all partitions have had it in this epoch),
--   file? (a hash of the path of its crawl file; empty if it has none),
--   run?, began? and beaten? (its number, its start, and the last beat of any worker),
--   grants? (of `max_pages`; see budget.py)
