package formula

import "testing"

const numberCases = `
	0.1 + 0.2 == 0.3 → true
	1.50 == 1.5 → true
	7 / 2 → 3.5
	1 / 3 → 0.333333333333333333
	amount * 100 → 1999.00
	round(amount * vars.fee_rate, 2) → 0.58
	12345678901234567890.123456789012345678 + 0 → 12345678901234567890.123456789012345678
	"é" == "é" ? 1.10 : 2.20 → 1.10
	1_000.5 + .5 → 1001.0
	[1e3, 1.5e-3, 1.50E1, 0x1F] → [1000, 0.0015, 15.0, 31]
	[-amount, +amount, -mcc, -0.0] → [-19.99, 19.99, -5812, 0.0]
	[-7 % 3, 7.5 % 2, (-most - 1) % -1] → [-1, 1.5, 0]
	[2 ** 100, 2 ^ -2, 1.05 ** 2, 0 ** 0, -2 ** 2] → [1267650600228229401496703205376, 0.25, 1.1025, 1, -4]
	heldAsInt * 10 → 92233720368547758070
	abs(-heldAsInt - 1) → 9223372036854775808
	[round(2.5), round(-2.5), round(5, 2), round(1250, -2), roundEven(2.5)] → [3, -3, 5.00, 1300, 2]
	round(amount, 1.0) → 20.0
	[1 < 2 < 3, 1 < mcc <= 5811, amount >= 19.990] → [true, false, true]
	[int(3.00), int(" -7 "), int(true), int("1000.0"), decimal(3), int(empty)] → [3, -7, 1, 1000, 3, nil]
	[bool("No"), bool(1.0), bool(" "), bool(yes)] → [false, true, nil, true]
	[max(1, 2.5, [[3]]), min([2, nil, 1]), max([]), max(1, noInt), max("a", "b")] → [3, 1, nil, nil, "b"]
	[mean([1, nil, 2]), mean([]), median([4, 1, 3, 2]), sum([]), sum(lines, .price)] → [1.5, nil, 2.5, 0, 12.50]
	[type(heldAsInt), type(anyInt), type(noText), type(lines)] → ["decimal", "int", "nil", "list"]
`

const textCases = `
	mask(card_number) → "************1111"
	[mask("1234"), mask("äöüäöü"), mask(empty)] → ["****", "**üäöü", ""]
	len(mask(repeat("1", 100))) → 100
	[upper(currency), upper(name), lower("ÀB"), trim(merchant)] → ["USD", "BÄCKEREI MÜLLER", "àb", "Corner Cafe"]
	[name[1], name[-5], name[0:4], name[-6:], name[:-7], name[9:99], name[5:2]] → ["ä", "ü", "Bäck", "Müller", "Bäckerei", "Müller", ""]
	[len(name), indexOf(name, "M"), lastIndexOf(name, "l"), indexOf(name, "x")] → [15, 9, 12, -1]
	[padLeft("ü", 3, "·"), padRight(name, 2), padLeft("a", -most)] → ["··ü", "Bäckerei Müller", "a"]
	[split("äö", ""), split(empty, ","), split("a,b", ",", 0)] → [["ä", "ö"], [""], []]
	[replace("äö", "", "-"), replace("aaa", "a", "b", 2), repeat(empty, most)] → ["-ä-ö-", "bba", ""]
	[currency matches pattern, currency not matches "^u", name contains "ck", name not startsWith "B", name endsWith "r"] → [true, false, true, false, true]
	[extract(name, "x"), extract(name, "M.."), extract("ab", "(x)?b")] → [nil, "Mül", nil]
	replaceRegex("a1", "(?P<n>[0-9])", "$$${n}$1") → "a$11"
	sha256(empty) → "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	$env["Order ID"] + "/" + file.name[0:4] → "00042/ACME"
	["Order ID" in $env, "x" in $env, "fee_rate" in vars, $env.mcc == mcc] → [true, false, true, true]
	merchant | trim() | lower() | split(" ") → ["corner", "cafe"]
	toJSON({d: date, t: "<\"\n>", l: lines[:1]}) → "{\"d\":\"2026-03-14\",\"t\":\"<\\\"\\n>\",\"l\":[{\"sku\":\"b\",\"price\":2.50,\"pin\":\"1234\"}]}"
`

const nullCases = `
	[noInt + 1, -noDecimal, noText + "a", upper(noText), round(amount, noInt), noText[1:], len(noList)] → [nil, nil, nil, nil, nil, nil, nil]
	[noInt < 1, noInt >= 1, noInt <= noInt, noText contains "", noText matches "", 1 in noList] → [false, false, false, false, false, false]
	[noInt == nil, noInt != 1, mcc != nil, noInt == noDecimal, noText in ["a", nil], noText in ["a"]] → [true, true, true, true, true, false]
	[not noBool, noBool or yes, noBool and yes, noBool ? 1 : 2, noBool ?: yes] → [true, true, false, 2, true]
	[noInt ?? 1, mcc ?? 1, nil ?? noInt ?? 0.5] → [1, 5812, 0.5]
	[noPayer.name, noPayer?.name, payer?.name, noList?.[0], "name" in noPayer] → [nil, nil, "Ann", nil, false]
	[string(noInt), all(noList, # > 0), sum(noList), concat(noList, [1]), keys(noPayer), first(nil)] → [nil, nil, nil, nil, nil, nil]
	nil → nil
`

const listCases = `
	let a = 2; let b = a * mcc; let a = b + 1; a → 11625
	let amount = 1; amount + $env.amount → 20.99
	if mcc < 0 { "a" } else if yes { "b" } else { "c" } → "b"
	zero == 0 ? nil : mcc / zero → nil
	zero != 0 and mcc / zero > 1 → false
	[1..3, 3..1, most..most] → [[1, 2, 3], [], [9223372036854775807]]
	[1.50 in [1.5], mcc in 5000..5999, currency not in ["usd"], [1] in [[1.0]], currency in {usd: 1}] → [true, true, false, true, true]
	[{usd: 840, eur: 978}[currency], {eur: 978}[currency], get(payer, "x")] → [840, nil, nil]
	map(lines, .sku + string(#index)) → ["b0", "a1", "c2"]
	map(filter(lines, .price > 2.5), {{id: .sku}}) → [{id: "a"}]
	map(1..2, {let i = #; map(1..2, i * 10 + # + zero)}) → [[11, 12], [21, 22]]
	map(1..2, # + sum(map(1..mcc % 10, #)) + #) → [5, 7]
	[map(sortBy(lines, .price), .sku), map(sortBy(lines, .price, "desc"), .sku)] → [["b", "a", "c"], ["a", "b", "c"]]
	sortBy(["b", "a", "cc"], len(#), "desc") → ["cc", "b", "a"]
	[find(lines, .sku == "z").sku, findIndex(lines, false), count([true, nil, false])] → [nil, nil, 1]
	reduce(lines, #acc + (.price ?? 0), 0) → 12.50
	reduce(1..3, concat(#acc, [# * 1.5]), []) → [1.5, 3.0, 4.5]
	[reduce([], #acc + #), reduce(["a", "b"], # + #acc), reduce(1..3, #acc ?? #, nil)] → [nil, "ba", 1]
	reduce(1..2, #acc + #, sum(map(1..mcc % 10, #))) → 6
	len(uniq(concat(1..5000, map(1..5000, # * 1.0), [nil, nil]))) → 5001
	len(uniq(map(1..99, [# % 3 * (# > 50 ? 1.0 : 1), [date, timestamp(date)][# % 2]]))) → 3
	[lines[-1].sku, last(lines).sku, take(lines, 9)[1].sku] → ["c", "c", "a"]
	merge(payer, {name: 1, x: yes}) → {name: 1, ssn: "078-05-1120", x: true}
	[{a: 1} == {a: 1.0}, [1, 2] != [1]] → [true, true]
`

const anyCases = `
	[anyInt + 1, anyInt / 8, anyInt + anyInt, anyText + anyText, anyText + "x", anyNull + 1] → [13, 1.5, 24, "1212", "12x", nil]
	[anyInt == 12.0, anyInt > 3, anyText in ["12"], anyInt in [1, "a"], "b" in anyList] → [true, true, true, false, false]
	[len(anyText), len(anyList), anyList[1], anyText[0], upper(anyText), repeat("a", anyInt - 10)] → [2, 2, "a", "1", "12", "aa"]
	[anyNull ?? "x", join(anyList, "-"), toJSON(anyList)] → ["x", "1-a", "[1,\"a\"]"]
`

const dateCases = `
	[date > "2026-01-01", "2026-03-14" == date, date == date("2026-03-14"), date < local, clock < "10:00"] → [true, true, true, true, true]
	[date in ["2026-03-14"], local > "2026-03-14", zoned == "2026-03-15T04:30:00Z", date < "2026-03-14T00:00:01"] → [true, true, true, true]
	[noDate ?? "2026-01-01", max(date, "2027-01-01"), date(zoned), date(empty), time(zoned)] → [2026-01-01, 2027-01-01, 2026-03-14, nil, 23:30:00]
	[timestamp(date), timestamp(zoned), makeTimestamp(date, clock)] → [2026-03-14T00:00:00, 2026-03-14T23:30:00-05:00, 2026-03-14T09:30:00]
	[addDays(zoned, -14), addMonths(date, -15), addDays("2026-01-01T00:00", 1)] → [2026-02-28T23:30:00-05:00, 2024-12-14, 2026-01-02T00:00:00]
	daysBetween("0001-01-01", "9999-12-31") → 3652058
	[daysBetween(zoned, date), daysBetween("1969-12-31T23:00", "1970-01-01T01:00")] → [0, 1]
	[monthsBetween("2026-01-31", "2026-02-28"), monthsBetween(date, "2026-01-15"), monthsBetween("2000-03-15", date) / 12 | floor()] → [1, -1, 25]
	secondsBetween("0001-01-01T00:00:00.75Z", zoned) → 63909145799.25
	[year(noDate), hour(zoned), hour(inZone(zoned, "UTC")), weekday(date)] → [nil, 23, 4, 6]
	formatDate(date, yes ? "%Y%m" : "%Y") → "202603"
	withZone("2026-03-08T03:00", "America/New_York") → 2026-03-08T03:00:00-04:00
`

func TestNumbers(t *testing.T)             { expectResults(t, numberCases) }
func TestText(t *testing.T)                { expectResults(t, textCases) }
func TestNull(t *testing.T)                { expectResults(t, nullCases) }
func TestListsAndVariables(t *testing.T)   { expectResults(t, listCases) }
func TestTypesKnownOnlyLater(t *testing.T) { expectResults(t, anyCases) }
func TestDates(t *testing.T)               { expectResults(t, dateCases) }
