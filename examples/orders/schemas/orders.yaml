format: csv
fields:
  OrderID: {type: int, required: true}
  CustomerID: string
  EmployeeID: int
  OrderDate: date
  RequiredDate: date
  ShippedDate: date
  ShipVia: int
  Freight: {type: decimal, scale: 2}
  ShipName: string
  ShipAddress: string
  ShipCity: string
  ShipRegion: string
  ShipPostalCode: string
  ShipCountry: string
