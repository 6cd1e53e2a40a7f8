-- The texts of a script's records: read with one MGET, and written at the end.
local GRAIN = 250000 -- a TTL ends on a multiple of this, so that most writes can keep it

-- load reads all KEYS but the first so many, and returns their texts. Record 1 is the first that it reads.
local function load(stored, skipped)
  local keys, texts = KEYS, nil
  for first = skipped + 1, #keys, 4000 do -- unpack takes about 8,000
    local more = redis.call('MGET', unpack(keys, first, first + 3999 < #keys and first + 3999 or #keys))
    if texts then
      for i = 1, #more do texts[#texts + 1] = more[i] end
    else
      texts = more
    end
  end
  stored.texts, stored.skipped = texts, skipped
  return texts
end

-- start returns the script's time, which is Redis's unless a test gives one.
local function start(stored, now, minTTL)
  if now == 0 then
    local time = redis.call('TIME')
    now = time[1] * 1000000 + time[2]
  end
  stored.now, stored.minTTL = now, minTTL
  return now
end

-- put changes a record. before is when it ended until now, or 0.
local function put(stored, key, text, ending, before)
  local endings = stored.endings
  stored.texts[key], endings[key] = text, ending - ending % GRAIN == before - before % GRAIN and not endings[key] or ending
end

-- ttl returns a life as the milliseconds of a command.
local function ttl(stored, life) return ('%d'):format(math.max(math.ceil(life / 1000), stored.minTTL)) end

-- save writes the records that have changed. None may be open.
local function save(stored)
  local call, keys, skipped, texts, endings = redis.call, KEYS, stored.skipped, stored.texts, stored.endings
  local life, milliseconds -- most records of a batch share theirs
  for key = 1, #texts do
    local ending, text = endings[key], texts[key]
    if ending and text == '' then
      call('DEL', keys[skipped + key])
    elseif ending == true then
      call('SET', keys[skipped + key], text, 'KEEPTTL')
    elseif ending then
      local its = ending - ending % GRAIN + GRAIN - stored.now
      if its ~= life then life, milliseconds = its, ttl(stored, its) end
      call('SET', keys[skipped + key], text, 'PX', milliseconds)
    end
  end
end

-- The lists go by a record's number: its text, its open counters (see record.lua), and
-- if it has changed, when it ends or true to keep its TTL.
return {
  texts = false, opened = {}, endings = {false}, skipped = 0, now = 0, minTTL = 0,
  load = load, start = start, put = put, ttl = ttl, save = save,
}
