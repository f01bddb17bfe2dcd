-- What scripts read of a page record. `Record.unpack` in records.py is the twin.
--include Reason
local Records = {}
local REASON, DIGEST_START, DIGEST_END, FLAGS = 7, 8, 15, 16

-- Returns the digest, if the URL's last fetch gave a page.
function Records.page_digest(record)
  local digest = record:sub(DIGEST_START, DIGEST_END)
  return digest:find('%Z') and digest
end

-- The digest '' stands for any.
function Records.has_digest(record, digest)
  return digest == '' or record:sub(DIGEST_START, DIGEST_END) == digest
end

-- Whether consumers may hold it. Format 1 may have published a page that says noindex.
function Records.is_held(record)
  local flags = record:byte(FLAGS) or 0
  return flags % 4 == 1 or flags % 4 == 2 or flags == 0 and record:byte(REASON) == Reason.NOINDEX
end
