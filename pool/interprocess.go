package pool

func (d *Device) newSharedEvent(Flags) (Event, error) {
	return Event{}, d.unsupported("interprocess events")
}

// ImportEvent opens an event that another process exported.
func (d *Device) ImportEvent([]byte) (Event, error) {
	return Event{}, d.unsupported("interprocess events")
}

// Export returns a handle by which another process can import the event.
func (e Event) Export() ([]byte, error) {
	if !e.live() {
		return nil, ErrReleased
	}
	return nil, ErrInvalidFlags
}
