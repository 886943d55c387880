package main

import "bytes"

func appendRows(out, rows []byte) []byte {
	for len(rows) > 0 {
		var partner, id, card, date, units, cents, currency, merchant, mcc []byte
		partner, rows = cut(rows, ',')
		id, rows = cut(rows, ',')
		card, rows = cut(rows, ',')
		date, rows = rows[:10], rows[11:]
		units, rows = cut(rows, '.')
		cents, rows = rows[:2], rows[3:]
		currency, rows = rows[:3], rows[4:]
		if rows[0] == '"' {
			merchant, rows = cut(rows[1:], '"')
			rows = rows[1:]
		} else {
			merchant, rows = cut(rows, ',')
		}
		mcc, rows = cut(rows, ',')
		_, rows = cut(rows, '\n')

		out = append(append(out, `{"id":"`...), id...)
		out = append(append(out, `","partner":"`...), partner...)
		out = append(append(out, `","card":"************`...), card[len(card)-4:]...)
		out = append(out, `","date":"`...)
		out = append(out, date[6], date[7], date[8], date[9], '-', date[0], date[1], '-', date[3], date[4])
		out = append(out, `","amount_cents":`...)
		switch {
		case units[0] != '0':
			out = append(append(out, units...), cents[0], cents[1])
		case cents[0] != '0':
			out = append(out, cents[0], cents[1])
		default:
			out = append(out, cents[1])
		}
		out = append(append(out, `,"currency":"`...), upper(currency[0]), upper(currency[1]), upper(currency[2]))
		out = append(append(out, `","merchant":"`...), bytes.TrimSpace(merchant)...)
		out = append(append(out, `","mcc":`...), mcc...)
		if len(units) >= len("1000") {
			out = append(out, `,"high_value":true}`+"\n"...)
		} else {
			out = append(out, `,"high_value":false}`+"\n"...)
		}
	}
	return out
}

func cut(text []byte, separator byte) (before, after []byte) {
	i := bytes.IndexByte(text, separator)
	return text[:i], text[i+1:]
}

func upper(letter byte) byte { return letter &^ ('a' - 'A') }
