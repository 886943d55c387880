-- wide: duckdb -f duckdb-json.sql, with INPUT_FILE, OUTPUT_FILE, THREADS and JSON_FORMAT set.
SET autoinstall_known_extensions = false;
SET threads = getenv('THREADS')::INTEGER;
COPY (
    SELECT
        txn_id AS id,
        partner_id AS partner,
        '************' || right(card_number, 4) AS card,
        txn_date AS date,
        (amount * 100)::BIGINT AS amount_cents,
        upper(currency) AS currency,
        trim(merchant) AS merchant,
        mcc,
        amount >= 1000 AS high_value
    FROM read_json(
        getenv('INPUT_FILE'),
        format = getenv('JSON_FORMAT'),
        dateformat = '%m/%d/%Y',
        columns = {
            'partner_id': 'VARCHAR', 'txn_id': 'VARCHAR', 'card_number': 'VARCHAR',
            'txn_date': 'DATE', 'amount': 'DECIMAL(12,2)', 'currency': 'VARCHAR',
            'merchant': 'VARCHAR', 'mcc': 'INTEGER', 'status': 'VARCHAR'
        }
    )
) TO (getenv('OUTPUT_FILE')) (FORMAT json);
